// A request to the public API: sent, or written as a curl command.

/** @typedef {{route: string, body: Record<string, unknown>, file?: File, token: string}} Call */

/** A refusal, with a JSON pointer to its cause. */
export class Problem extends Error {
  /** @param {string} detail @param {string} pointer */
  constructor(detail, pointer) {
    super(detail);
    this.pointer = pointer;
  }
}

/** @param {Call} call @param {string} suffix @param {AbortSignal} signal */
export async function send({ route, body, file, token }, suffix, signal) {
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const json = JSON.stringify(body);
  const form = new FormData();
  if (file) {
    form.append("request", json);
    form.append("data", file);
  } else {
    headers.set("Content-Type", "application/json");
  }
  const reply = await fetch(route + suffix, { method: "POST", headers, body: file ? form : json, signal });
  if (reply.ok) return reply;
  if (!reply.headers.get("Content-Type")?.includes("problem+json")) throw new Problem(`The server answered ${reply.status}.`, "");
  const { code, detail, pointer = "" } = await reply.json();
  if (code === "improper_posterior" && body.formula) throw new Problem(detail, "/formula"); // Its own pointer is to a prior that may be absent.
  throw new Problem(detail, reply.status === 401 ? "token" : pointer);
}

/** Quotes a word for a POSIX shell. @param {string} word */
const quote = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`;

/** The token is left to a variable, so that the command is safe to share. @param {Call} call */
export function curl({ route, body, file, token }) {
  const json = JSON.stringify(body);
  const lines = [`curl ${quote(new URL(route, location.href).href)}`];
  if (token) lines.push('-H "Authorization: Bearer $TOKEN"');
  if (file) {
    // Within -F, curl has quoting of its own.
    const name = file.name.replaceAll(/["\\]/g, String.raw`\$&`);
    lines.push(`--form-string ${quote(`request=${json}`)}`, `-F ${quote(`data=@"./${name}"`)}`);
  } else {
    lines.push(`-d ${quote(json)}`);
  }
  return lines.join(" \\\n  ");
}
