import type { z } from 'zod';
import type { KeyScope } from '../domain/enums.ts';

export interface Route {
  /** Generated clients name their methods after it, so a released id never changes. */
  operationId: string;
  summary: string;
  description?: string;
  /**
   * - `root`: a key in `PAYHOOK_OPERATOR_KEY` only.
   * - `operator`: an operator key only.
   * - `merchant`: a merchant key, or an operator key with the `Payhook-Merchant` header.
   * - `reader`: as `merchant`. An operator key without that header covers all merchants.
   */
  access: 'root' | 'operator' | 'merchant' | 'reader';
  /** The scope that the key must have. */
  scope: KeyScope;
  query?: z.ZodObject;
  /** Each object schema in `body` and `response` needs a `.meta({ id })`, which is its name in the OpenAPI document. */
  body?: z.ZodObject;
  status: 200 | 201 | 202 | 204;
  /** Set if a request without an effect, such as a duplicate, returns 200 instead of `status`. Describes that response. */
  unchangedDescription?: string;
  response?: z.ZodType;
  /** Set instead of `response` if the handler returns the chunks of a file. */
  download?: { contentType: string; fileName: string };
}

export type RouteTable = Record<`${'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'} /${string}`, Route>;
