// A child process that opens the database named in each message. It loads first, so that several can open at once.
import { openInstallation } from '../../../dist/src/services/installation.js';

process.on('message', ({ location, key }) =>
  openInstallation({ database: location, databasePoolSize: 1, encryptionKey: Buffer.from(key, 'base64'), mode: 'test' })
    .then(({ database }) => database[Symbol.asyncDispose]())
    .then(
      () => process.send('opened'),
      (error) => process.send(error.message),
    ),
);
process.send('loaded');
