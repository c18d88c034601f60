// Reads a streamed prediction, which takes a file of any size and marks its bad rows.

import { errorOf, send } from "../lib/api.js";

/** Returns the reply that /predict would give, and reports its progress on the way. */
export async function predictStreamed(request, onProgress) {
  const response = await send("POST", "predict", { ...request, query: { ...request.query, stream: true } });
  const pieces = [];
  for await (const { content, progress, error, summary } of linesOf(response)) {
    if (error) throw errorOf(error);
    if (summary) return parsed(pieces);
    if (!content) continue;
    pieces.push(Uint8Array.from(atob(content), (character) => character.charCodeAt(0)));
    onProgress(progress);
  }
  throw new Error("The answer broke off before its end. Try again.");
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader.read().catch(() => ({ done: true }));
  let unfinished = "";
  for (let piece = await next(); !piece.done; piece = await next()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop();
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

function parsed(pieces) {
  return new Response(new Blob(pieces)).json().catch(() => {
    throw new Error("These answers are too many for a browser. Use the command `meanmap predict`.");
  });
}
