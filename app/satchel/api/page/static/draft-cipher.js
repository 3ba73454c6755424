// Drafts are encrypted with a key that lies in the store, so a locked store locks them too.

import { api } from "./api.js";

const NONCE_BYTES = 12;

const asText = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
const asBytes = (text) => Uint8Array.from(text, (char) => char.charCodeAt(0));

/** `store` tells the open store from others. `seal` gives null for what must not be kept. */
export async function draftCipher() {
  const { store, secret, locked } = await api.get("page/draft-key");
  // Away from loopback, a browser offers no cryptography.
  if (!crypto.subtle) return { store, seal: (text) => (locked ? null : text), unseal: String };
  const raw = Uint8Array.from(secret.match(/../g), (pair) => parseInt(pair, 16));
  const key = await crypto.subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);

  async function seal(text) {
    const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const plain = new TextEncoder().encode(JSON.stringify(text)); // which keeps half an emoji
    const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plain);
    return asText(iv) + asText(new Uint8Array(sealed));
  }

  async function unseal(kept) {
    const [iv, sealed] = [kept.slice(0, NONCE_BYTES), kept.slice(NONCE_BYTES)].map(asBytes);
    return crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, sealed).then(
      (plain) => JSON.parse(new TextDecoder().decode(plain)),
      () => "",
    );
  }
  return { store, seal, unseal };
}
