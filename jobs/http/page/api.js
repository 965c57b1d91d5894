// Asking the server, and the page's own address.
"use strict";

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
const NPY_TYPES = {
  u1: Uint8Array, i1: Int8Array, u2: Uint16Array, i2: Int16Array,
  u4: Uint32Array, i4: Int32Array, f4: Float32Array, f8: Float64Array,
};

function queryOf(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values].flat().filter((value) => value !== null && value !== undefined).map((value) => [name, value]));
  return new URLSearchParams(pairs).toString();
}

// For where no header can be set: links, frames and the event stream.
const apiUrl = (path, parameters = {}) => `api/${path}?${queryOf({...parameters, token: TOKEN})}`;

async function request(path, parameters = {}, options = {}) {
  const headers = {Authorization: `Bearer ${TOKEN}`, ...options.headers};
  const response = await fetch(`api/${path}?${queryOf(parameters)}`, {...options, headers}).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({error: response.statusText}));
  throw Object.assign(new Error(shortened(refusal.error)), {status: response.status});
}

const get = async (path, parameters) => (await request(path, parameters)).json();

async function post(path, body = {}) {
  const options = {method: "POST", body: JSON.stringify(body), headers: {"Content-Type": "application/json"}};
  return (await request(path, {}, options)).json();
}

// The answer's description, with `rows`: a typed array for each.
async function getArray(path, parameters) {
  const response = await request(path, {...parameters, format: "npy"});
  const bytes = await response.arrayBuffer();
  const start = 10 + new DataView(bytes).getUint16(8, true);
  const header = new TextDecoder().decode(new Uint8Array(bytes, 10, start - 10));
  const Type = NPY_TYPES[header.match(/'descr': '.(..)'/)[1]];
  const [count, length] = header.match(/\((\d+), (\d+)/).slice(1).map(Number);
  const rows = Array.from({length: count}, (_, row) =>
    new Type(bytes, start + row * length * Type.BYTES_PER_ELEMENT, length));
  return {...JSON.parse(response.headers.get("Tracemill-Info")), rows};
}

// Calls `work` now, or once more when it has finished: so a slow page skips to the newest state.
function oneAtATime(work) {
  let running = null;
  let wanted = false;
  const start = () => {
    wanted = running !== null;
    running ??= work().finally(() => {
      running = null;
      if (wanted) start();
    });
    return running;
  };
  return start;
}

let servedFolders = [];
// Paths are shown from the first folder, as people type them.
const shortened = (text) =>
  servedFolders[0]?.length > 1 ? text.replaceAll(`${servedFolders[0]}/`, "") : text;

const place = () => new URLSearchParams(location.hash.slice(1));
const linkTo = (parameters) => `#${queryOf(parameters)}`;
