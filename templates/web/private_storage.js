// What the browser keeps for one person. The next person at this computer cannot read it, since
// only the owner's pages are given the key.
//
// The cipher is ChaCha20, as in RFC 8439. The browser's own ciphers are missing on plain HTTP, and
// cannot finish while a page is closing.
const NONCE_BYTES = 12;
const BLOCK_BYTES = 64;
const CONSTANTS = new TextEncoder().encode("expand 32-byte k");
const QUARTER_ROUNDS = [
  [0, 4, 8, 12], [1, 5, 9, 13], [2, 6, 10, 14], [3, 7, 11, 15],
  [0, 5, 10, 15], [1, 6, 11, 12], [2, 7, 8, 13], [3, 4, 9, 14],
];

// Encrypts or decrypts the bytes in place.
export function chacha20(key, nonce, bytes) {
  const start = new Uint32Array(Uint8Array.of(...CONSTANTS, ...key, 0, 0, 0, 0, ...nonce).buffer);
  const block = new Uint32Array(start.length);
  const stream = new Uint8Array(block.buffer);
  const mix = (sum, added, rotated, bits) => {
    block[sum] += block[added];
    const word = block[rotated] ^ block[sum];
    block[rotated] = word << bits | word >>> 32 - bits;
  };
  for (let offset = 0; offset < bytes.length; offset += BLOCK_BYTES) {
    start[12] = offset / BLOCK_BYTES;
    block.set(start);
    for (let round = 0; round < 10; round++) {
      for (const [a, b, c, d] of QUARTER_ROUNDS) {
        mix(a, b, d, 16);
        mix(c, d, b, 12);
        mix(a, b, d, 8);
        mix(c, d, b, 7);
      }
    }
    for (let index = 0; index < block.length; index++) block[index] += start[index];
    for (let index = 0; index < BLOCK_BYTES; index++) bytes[offset + index] ^= stream[index];
  }
  return bytes;
}

function toBase64(bytes) {
  const STEP = 8192;
  let binary = "";
  for (let offset = 0; offset < bytes.length; offset += STEP) {
    binary += String.fromCharCode.apply(null, bytes.subarray(offset, offset + STEP));
  }
  return btoa(binary);
}

function fromBase64(text) {
  return Uint8Array.from(atob(text), character => character.charCodeAt(0));
}

export class PrivateStorage {
  constructor(hexKey) {
    this.key = hexKey.match(/../g).map(pair => parseInt(pair, 16));
  }

  // Says whether there was room for the value.
  set(name, value) {
    const nonce = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const bytes = chacha20(this.key, nonce, new TextEncoder().encode(JSON.stringify(value)));
    try {
      localStorage[name] = `${toBase64(nonce)} ${toBase64(bytes)}`;
      return true;
    } catch {
      return false;
    }
  }

  // Returns null if there is no value that can be read.
  get(name) {
    try {
      const stored = localStorage[name];
      if (stored.startsWith("{")) return JSON.parse(stored);  // Release 0.4 wrote it.
      const [nonce, bytes] = stored.split(" ").map(fromBase64);
      return JSON.parse(new TextDecoder().decode(chacha20(this.key, nonce, bytes)));
    } catch {
      return null;
    }
  }
}
