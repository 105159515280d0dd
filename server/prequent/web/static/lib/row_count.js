// How many rows a file has, roughly, without parsing them.

const [TRUE, FALSE, BYTE, BINARY, LIST, STRUCT] = [1, 2, 3, 8, 9, 12];

/** The footer is a struct in Thrift's compact protocol: a version, a schema, and then the count. */
async function parquetRows(file) {
  const size = new DataView(await file.slice(-8).arrayBuffer()).getUint32(0, true);
  const footer = new DataView(await file.slice(-8 - size, -8).arrayBuffer());
  let at = 0;
  const byte = () => footer.getUint8(at++);
  function number() {
    const low = byte();
    return low < 128 ? low : low - 128 + 128 * number();
  }
  function skip(type) {
    if (type === STRUCT) {
      for (let field; (field = byte()); skip(field & 15)) if (field < 16) number();
    } else if (type === LIST) {
      const head = byte();
      for (let left = head < 0xf0 ? head >> 4 : number(); left > 0; left--) skip(head & 15);
    } else if (type === BINARY) at = number() + at;
    else if (type === BYTE) byte();
    else if (type !== TRUE && type !== FALSE) number();
  }
  skip(byte() & 15);
  skip(byte() & 15);
  byte();
  return number() / 2;
}

async function textRows(bytes, enough) {
  const reader = bytes.pipeThrough(new TextDecoderStream()).getReader();
  let rows = -1;
  while (rows < enough) {
    const { value, done } = await reader.read();
    if (done) return rows;
    rows += value.match(/[\r\n]+/g)?.length ?? 0;
  }
  reader.cancel().catch(() => {});
  return rows;
}

/** Counting may stop at `enough`. A damaged file is an error. */
export async function rowCount(file, enough) {
  const magic = await file.slice(0, 4).text();
  if (magic === "PAR1") return parquetRows(file);
  return textRows(magic.startsWith("\x1f") ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream(), enough);
}
