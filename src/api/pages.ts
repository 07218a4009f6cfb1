import express, { type IRouter } from 'express';
import helmet from 'helmet';
import { getBuildPath } from '../contract/package.ts';
import type { ApiDependencies } from './context.ts';
import { sendJson } from './response.ts';

const CONSOLE_DIRECTORY = getBuildPath('console');

const SELF = ["'self'"];
const NONE = ["'none'"];
const CSP_DIRECTIVES = {
  defaultSrc: SELF,
  scriptSrc: SELF,
  imgSrc: [...SELF, 'data:'],
  objectSrc: NONE,
  baseUri: NONE,
  formAction: SELF,
};

/** Serves the console, the API reference and the OpenAPI document. */
export function mountPages(app: IRouter, { brand, frameAncestors }: ApiDependencies['settings']): void {
  const isEmbedded = frameAncestors.length > 0;
  // HSTS is left to the proxy that terminates TLS.
  app.use(
    helmet({
      contentSecurityPolicy: {
        useDefaults: false,
        directives: { ...CSP_DIRECTIVES, frameAncestors: isEmbedded ? frameAncestors : NONE },
      },
      xFrameOptions: !isEmbedded,
      strictTransportSecurity: false,
    }),
  );

  let document: Promise<object> | undefined;
  app.get('/openapi.json', async (_, response) => {
    // The generator is loaded on first use, so that it adds nothing to the start-up time.
    document ??= import('./openapi.ts').then(({ buildOpenApiDocument }) => buildOpenApiDocument());
    sendJson(response, 200, await document);
  });
  app.get('/brand.json', (_, response) =>
    sendJson(response, 200, { name: brand.name, color: brand.color, hasLogo: brand.logo !== undefined }),
  );
  app.get('/brand-logo', (_, response, next) => {
    if (!brand.logo) return next();
    // An SVG file can hold a script, which must not run in the console's origin.
    response.set({ 'Content-Security-Policy': 'sandbox', 'Cache-Control': 'max-age=3600' });
    response.type(brand.logo.contentType).end(brand.logo.bytes);
  });
  app.get('/docs', (request, response) =>
    // The page's URLs are relative, so that it works under any path.
    request.path.endsWith('/')
      ? response.redirect('../docs')
      : response.sendFile('docs.html', { root: CONSOLE_DIRECTORY }),
  );
  app.use('/assets', express.static(`${CONSOLE_DIRECTORY}/assets`, { immutable: true, maxAge: '1y', redirect: false }));
  app.use(express.static(CONSOLE_DIRECTORY, { redirect: false }));
}
