import { Duplex } from 'node:stream';
import { TransportError } from './errors.ts';
import { repairResponseHead } from './response-head.ts';

export const MAX_HEAD_BYTES = 128 * 1024;

const LINE_FEED = 0x0a;
const STATUS_LINE_PREFIX = /^HTTP\/\d(?:\.\d)?[\t ]+([1-9]\d\d)(?!\d)/i;
/** undici writes these three names in lower case, and some receivers match header names case-sensitively. */
const LOWER_CASE_HEADER = /\r\n(?:host|connection|content-length):/g;
const capitalizeWords = (text: string): string => text.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());

const createInvalidResponseError = (problem: string): TransportError =>
  new TransportError('invalid_response', `The response ${problem}.`);

/**
 * The stream between a socket and undici, whose parser rejects an unsolicited `100 Continue` and any malformed header.
 * It drops 1xx heads, repairs the final head, and passes all other bytes through. It never closes `socket`.
 */
export class ResponseFilter extends Duplex {
  /** The bytes read since `expectResponse`, up to the end of the final head. */
  headByteCount = 0;
  readonly #socket: Duplex;
  #isReadingHead = false;
  #status = 0;
  #lines: string[] = [];
  #partialLine = '';

  constructor(socket: Duplex) {
    super({ decodeStrings: false });
    this.#socket = socket;
    socket
      .on('data', (chunk: Buffer) => this.#filterChunk(chunk))
      .on('end', () => this.#flushHead())
      .on('error', (error) => this.destroy(error));
  }

  /** Declares that the next bytes from the socket begin a response. */
  expectResponse(): void {
    this.#isReadingHead = true;
    this.headByteCount = 0;
  }

  // undici reads every chunk as soon as it is pushed, so there is no backpressure to propagate.
  override _read(): void {}

  // undici writes a request head as a string and a body as a Buffer.
  override _writev(writes: { chunk: string | Buffer }[], callback: () => void): void {
    this.#socket.cork();
    for (const { chunk } of writes) {
      this.#socket.write(
        typeof chunk === 'string' ? chunk.replace(LOWER_CASE_HEADER, capitalizeWords) : chunk,
        'latin1',
      );
    }
    this.#socket.uncork();
    callback();
  }

  #filterChunk(chunk: Buffer): void {
    let offset = 0;
    while (this.#isReadingHead && offset < chunk.length && !this.destroyed) {
      const endOffset = chunk.indexOf(LINE_FEED, offset) + 1 || chunk.length;
      this.#partialLine += chunk.toString('latin1', offset, endOffset);
      this.headByteCount += endOffset - offset;
      offset = endOffset;
      if (this.headByteCount > MAX_HEAD_BYTES) {
        this.destroy(createInvalidResponseError(`headers exceed the limit of ${MAX_HEAD_BYTES} bytes`));
      } else if (chunk[endOffset - 1] === LINE_FEED) {
        this.#processLine(this.#partialLine);
        this.#partialLine = '';
      }
    }
    if (offset < chunk.length && !this.destroyed) this.push(chunk.subarray(offset));
  }

  #processLine(line: string): void {
    const isEmptyLine = line === '\r\n' || line === '\n';
    if (this.#lines.length === 0) {
      if (isEmptyLine) return;
      this.#status = Number(STATUS_LINE_PREFIX.exec(line)?.[1]);
      if (!this.#status) this.destroy(createInvalidResponseError('is not valid HTTP: it has no status line'));
      if (this.#status === 101) this.destroy(createInvalidResponseError('switched protocols (status 101)'));
    }
    this.#lines.push(line);
    if (!isEmptyLine) return;

    const lines = this.#lines.splice(0);
    if (this.#status < 200) return;
    this.#isReadingHead = false;
    this.push(repairResponseHead(this.#status, lines), 'latin1');
  }

  /** Ends the stream. A head that lacks only its terminator still has a status, so it is completed. */
  #flushHead(): void {
    if (this.#isReadingHead && this.#partialLine) this.#processLine(`${this.#partialLine}\n`);
    if (this.#isReadingHead && !this.destroyed) this.#processLine('\n');
    this.push(null);
  }
}
