// Parses the JSON body and responds, without authentication, validation or a database.
import { serveRoute } from './serve.ts';

serveRoute('/v1/events', () => {});
