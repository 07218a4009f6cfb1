import { type Client, isGrpcServiceError } from '@temporalio/client';
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import type { NativeConnection } from '@temporalio/worker';
import pRetry from 'p-retry';
import { SEARCH_ATTRIBUTES } from '../domain/enums.ts';
import type { WorkflowLabels } from '../domain/workflow-engine.ts';
import type { Logger } from '../telemetry/logger.ts';
import { callWithDeadline } from './deadline.ts';

export interface SearchAttributes {
  /** Returns no pairs while the namespace lacks the attributes. */
  getPairs(labels: WorkflowLabels): SearchAttributePair[];
  /** Finds out whether the namespace has the attributes, and tries to register them if not. Never rejects. */
  refresh(): Promise<void>;
}

const ATTRIBUTE_NAMES = Object.values(SEARCH_ATTRIBUTES);
const INDEXED_VALUE_TYPE_KEYWORD = 2;
const GRPC_INVALID_ARGUMENT = 3;

/** Temporal rejects a start with an attribute that its namespace does not have, so workflows then go without. */
export function createSearchAttributes(client: Client, connection: NativeConnection, log: Logger): SearchAttributes {
  const { namespace } = client.options;
  let isRegistered = false;
  let hasWarned = false;

  /** A query is invalid unless the namespace has each attribute in it, and a query needs no operator permission. */
  async function probeAttributes(): Promise<boolean> {
    const query = ATTRIBUTE_NAMES.map((name) => `${name} = '-'`).join(' AND ');
    isRegistered = await callWithDeadline(client, () =>
      client.workflowService.countWorkflowExecutions({ namespace, query }),
    ).then(
      () => true,
      (error) => (isGrpcServiceError(error) && error.code === GRPC_INVALID_ARGUMENT ? false : Promise.reject(error)),
    );
    return isRegistered;
  }

  async function registerAttributes(): Promise<void> {
    const { operatorService } = connection;
    const { customAttributes } = await callWithDeadline(client, () =>
      operatorService.listSearchAttributes({ namespace }),
    );
    const missingNames = ATTRIBUTE_NAMES.filter((name) => !(name in customAttributes));
    const conflictingName = ATTRIBUTE_NAMES.find(
      (name) => name in customAttributes && customAttributes[name] !== INDEXED_VALUE_TYPE_KEYWORD,
    );
    if (conflictingName) throw new Error(`${conflictingName} exists with another type than Keyword.`);

    const searchAttributes = Object.fromEntries(missingNames.map((name) => [name, INDEXED_VALUE_TYPE_KEYWORD]));
    if (missingNames.length > 0) {
      await callWithDeadline(client, () => operatorService.addSearchAttributes({ namespace, searchAttributes }));
    }
    // The server's caches take a moment to include new attributes.
    const assertRegistered = async () => {
      if (!(await probeAttributes())) throw new Error('The registered search attributes cannot be queried yet.');
    };
    await pRetry(assertRegistered, { retries: 20, minTimeout: 250, factor: 1 });
  }

  return {
    getPairs: (labels) =>
      isRegistered
        ? Object.entries(SEARCH_ATTRIBUTES).map(([label, name]) => ({
            key: defineSearchAttributeKey(name, 'KEYWORD'),
            value: labels[label as keyof WorkflowLabels],
          }))
        : [],

    async refresh() {
      try {
        if (!(await probeAttributes())) await registerAttributes();
        if (hasWarned) log.info('search attributes are in use');
        hasWarned = false;
      } catch (error) {
        // An outage changes nothing about the namespace, and has its own warnings.
        if (isRegistered || hasWarned) return;
        log.warn({ err: error, names: ATTRIBUTE_NAMES }, 'cannot register search attributes; going on without');
        hasWarned = true;
      }
    },
  };
}
