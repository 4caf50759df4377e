// Numbers and bytes as text.

export const COUNTS = new Intl.NumberFormat("en");

/** To three digits, with no trailing zeros. @param {number} value */
export const brief = (value) => String(Number(value.toPrecision(3)));

/** As Python formats it, so that captions agree with the text beside them. @param {number} value @param {number} digits */
export function fixed(value, digits) {
  // toFixed takes an exact half, such as 12.5, upwards; Python takes it to the even digit.
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

/** @param {number} share */
export const percent = (share) => `${fixed(100 * share, 0)}%`;

/** @param {number} epoch */
export const epochText = (epoch) => String(Number(fixed(epoch, 2)));

/** Such as "2 peaks", which no line break parts. @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count}\u00a0${noun}${count === 1 ? "" : "s"}`;

/** In the letters that an address can hold. @param {Iterable<number>} bytes */
export function toBase64(bytes) {
  const text = btoa(String.fromCharCode(...bytes));
  return text.replaceAll("+", "-").replaceAll("/", "_");
}

/** From those letters or the usual ones. @param {string} text */
export function fromBase64(text) {
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
}
