// Many files as one zip archive, which is how the service takes images. Nothing is compressed.

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});
const [MAX_FILES, MAX_BYTES] = [0xffff, 0xffffffff];
const [VERSION, UTF8_NAME, FIRST_DATE] = [20, 0x800, 0x21];

export const pathOf = (file) => file.webkitRelativePath || file.name;

// The archive only refers to the files, so they are in memory one at a time.
export async function zipped(files) {
  const [parts, directory] = [[], []];
  let offset = 0;
  for (const file of files) {
    const name = new TextEncoder().encode(pathOf(file));
    const crc = checksum(new Uint8Array(await file.arrayBuffer()));
    const shared = [shorts(VERSION, UTF8_NAME, 0, 0, FIRST_DATE), longs(crc, file.size, file.size), shorts(name.length, 0)];
    const entry = new Blob([longs(0x04034b50), ...shared, name, file]);
    directory.push(longs(0x02014b50), shorts(VERSION), ...shared, shorts(0, 0, 0), longs(0, offset), name);
    parts.push(entry);
    offset += entry.size;
    if (offset >= MAX_BYTES || files.length >= MAX_FILES) throw new Error("These files are too many for a browser. Use `meanmap upload`.");
  }
  const index = new Blob(directory);
  return new Blob([...parts, index, longs(0x06054b50), shorts(0, 0, files.length, files.length), longs(index.size, offset), shorts(0)]);
}

const shorts = (...numbers) => Uint8Array.from(numbers.flatMap((number) => [number, number >>> 8]));
const longs = (...numbers) => shorts(...numbers.flatMap((number) => [number, number >>> 16]));

function checksum(bytes) {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[at]) & 0xff];
  return ~crc;
}

// Returns a function from a file's name in an archive to its contents, or to nothing if they are out of reach.
export async function unzipper(archive) {
  const view = async (start, end) => new DataView(await archive.slice(start, end).arrayBuffer());
  const tail = await view(-0x10015);
  let end = tail.byteLength - 22;
  while (end > 0 && tail.getUint32(end, true) !== 0x06054b50) end--;
  const [index, entries] = [await view(tail.getUint32(end + 16, true)), new Map()];
  for (let at = 0; at + 46 <= index.byteLength && index.getUint32(at, true) === 0x02014b50; ) {
    const [method, nameLength, extra, comment] = [10, 28, 30, 32].map((field) => index.getUint16(at + field, true));
    const name = new TextDecoder().decode(new Uint8Array(index.buffer, at + 46, nameLength));
    // Of two files with one name, either could be shown beside the other's score.
    entries.set(name, !entries.has(name) && { method, size: index.getUint32(at + 20, true), offset: index.getUint32(at + 42, true) });
    at += 46 + nameLength + extra + comment;
  }
  return async (name) => {
    if (!entries.get(name)) return;
    const { method, size, offset } = entries.get(name);
    const header = await view(offset, offset + 30);
    const start = offset + 30 + header.getUint16(26, true) + header.getUint16(28, true);
    const data = archive.slice(start, start + size);
    return method ? new Response(data.stream().pipeThrough(new DecompressionStream("deflate-raw"))).blob() : data;
  };
}
