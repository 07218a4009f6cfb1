/** A request that Payhook rejects for a reason that the caller can act on. `src/api` maps it to a status code. */
export abstract class DomainError extends Error {
  /** The documented, stable error code. */
  readonly code: string;
  /** The field, query parameter or header that caused the error. */
  readonly param: string | null;

  constructor(code: string, message: string, param: string | null = null) {
    super(message);
    this.name = new.target.name;
    this.code = code;
    this.param = param;
  }
}

export class ValidationError extends DomainError {
  /** `problem` completes a sentence that starts with `param`, such as "must be a string". */
  constructor(param: string, problem: string, code = 'invalid_request') {
    super(code, `${param} ${problem}`, param);
  }
}

export class LimitExceededError extends DomainError {
  constructor(message: string, param: string | null = null) {
    super('limit_exceeded', message, param);
  }
}

/** Also thrown for another merchant's resource, so that a caller cannot tell it from one that does not exist. */
export class NotFoundError extends DomainError {
  /** `reference` is the field that holds the id, unless the id is part of the path. */
  constructor(resourceType: string, reference?: { param: string; id: string }) {
    const message = reference
      ? `${reference.param}: ${resourceType} "${reference.id.slice(0, 128)}" was not found.`
      : `The ${resourceType} was not found.`;
    super('not_found', message, reference?.param);
  }
}

export class CursorExpiredError extends DomainError {
  constructor() {
    super(
      'cursor_expired',
      'Events after this cursor are past their retention. Read the feed again without a cursor.',
      'cursor',
    );
  }
}

export class ConflictError extends DomainError {}

/** Returns `resource`, or throws a `NotFoundError` for `resourceType` if it is missing. */
export function requireFound<Resource>(resource: Resource | null | undefined, resourceType: string): Resource {
  if (resource === null || resource === undefined) throw new NotFoundError(resourceType);
  return resource;
}
