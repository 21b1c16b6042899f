// Calls to Rota under the session's cookie. A refusal is thrown as the API's problem object.

// JSON as someone typed it. Parsing and writing it again would round long numbers.
export class Verbatim {
  constructor(text) {
    JSON.parse(text);
    this.text = text;
  }
}

export function toJson(value) {
  if (value instanceof Verbatim) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value ?? null);
  const members = Object.entries(value).map(([name, each]) => `${toJson(name)}:${toJson(each)}`);
  return `{${members.join(",")}}`;
}

// `route` is a method and a path, such as "POST /v1/routines".
export async function call(route, body) {
  const [method, path] = route.split(" ");
  const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf]").content };
  if (method === "GET" || method === "DELETE") body = undefined;
  else if (!(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = toJson(body ?? {});
  }
  const answer = await fetch(path, { method, headers, body }).catch(() => {
    throw { detail: "Rota could not be reached. Check your connection and try again." };
  });
  const data = await answer.json().catch(() => null);
  if (answer.ok) return data ?? {};
  if (answer.status === 401) throw { detail: "You are signed out. Sign in again in another tab." };
  throw data?.detail ? data : { detail: `Rota answered ${answer.status}. Try again.` };
}
