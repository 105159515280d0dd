// What the signed-in caller may do. It is read before any view is shown, so that none offers an
// action that the server would refuse.
import { call } from "./api.js";

const ROLES = ["read", "write", "admin"];
let caller = { tokenId: "", role: "read", prefix: "" };

export async function readCaller(signal) {
  caller = await call("GetCaller", {}, { signal });
  return caller;
}

/** may("write"), or may("admin"). Each role includes those before it. */
export const may = (role) => ROLES.indexOf(caller.role) >= ROLES.indexOf(role);

/** What the name of each of the caller's models begins with. */
export const ownPrefix = () => caller.prefix;
