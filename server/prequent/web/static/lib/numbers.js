// Arithmetic that JavaScript lacks.

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const ascending = (values) => values.toSorted((a, b) => a - b);
