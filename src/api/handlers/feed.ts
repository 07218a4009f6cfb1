import type { ServerResponse } from 'node:http';
import type { z } from 'zod';
import type { feedRoutes } from '../../contract/feed.ts';
import { createEventFeed } from '../../services/feed.ts';
import type { ApiDependencies, Handlers } from '../context.ts';
import { createEventLoader } from '../event-loader.ts';
import { loadPage } from '../pagination.ts';

export type FeedQuery = z.output<(typeof feedRoutes)['GET /v1/event_feed']['query']>;

interface FeedApi {
  handlers: Handlers<keyof typeof feedRoutes>;
  /** The long poll. It runs before the request takes one of its merchant's slots, and returns the handler's query. */
  waitForEvents(merchantId: string, query: FeedQuery, response: ServerResponse): Promise<FeedQuery>;
}

export function createFeedApi({ context, shutdownSignal }: ApiDependencies): FeedApi {
  const feed = createEventFeed(context);
  return {
    async waitForEvents(merchantId, query, response) {
      if (query.wait_seconds === 0) return query;
      const wait = new AbortController();
      using _timeout = setTimeout(() => wait.abort(), query.wait_seconds * 1000);
      response.once('close', () => wait.abort());
      return {
        ...query,
        cursor: await feed.waitForEvents(merchantId, query.cursor, AbortSignal.any([wait.signal, shutdownSignal])),
      };
    },

    handlers: {
      async 'GET /v1/event_feed'({ scope, query }) {
        const page = await feed.readPage(scope, query.cursor, query.limit);
        const { data, next_cursor } = await loadPage(page, createEventLoader(context.database));
        return { data, next_cursor: next_cursor as string };
      },
    },
  };
}
