import {
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { REPLAY_SIGNAL, type ReplayRequest, WAKE_SIGNAL, WORKFLOW_TYPE } from '../../workflows/contract.ts';
import { classifyFailure } from '../domain/failure-classification.ts';
import type { WorkflowEngine, WorkflowLabels, WorkflowStatus } from '../domain/workflow-engine.ts';
import { callWithDeadline } from './deadline.ts';
import type { SearchAttributes } from './search-attributes.ts';

/** The identity with which Temporal itself terminates a workflow, as it does at a history limit. */
const SERVER_IDENTITY = 'history-service';
const HISTORY_EVENT_FILTER_CLOSE_EVENT = 2;

const buildSignal = (replayNumber: number | null) =>
  replayNumber === null
    ? { signal: WAKE_SIGNAL, signalArgs: [] }
    : { signal: REPLAY_SIGNAL, signalArgs: [{ number: replayNumber } satisfies ReplayRequest] };

/** Returns a rejection handler that turns an error of `errorType` into `result`. */
const catchErrorType =
  <const Result>(errorType: abstract new (...args: never[]) => Error, result: Result) =>
  (error: unknown): Result => {
    if (error instanceof errorType) return result;
    throw error;
  };

export function createWorkflowClient(
  client: Client,
  taskQueue: string,
  searchAttributes: SearchAttributes,
): WorkflowEngine {
  const { namespace } = client.options;
  const buildStartOptions = (labels: WorkflowLabels) => ({
    workflowId: labels.deliveryId,
    taskQueue,
    staticSummary: `\`${labels.eventType}\` \`${labels.eventId}\` to \`${labels.endpointId}\``,
    typedSearchAttributes: searchAttributes.getPairs(labels),
  });

  async function describeWorkflow(workflowId: string): Promise<WorkflowStatus> {
    const { status, runId, closeTime } = await client.workflow.getHandle(workflowId).describe();
    if (status.name !== 'TERMINATED') {
      // A cancelled workflow has cancelled its delivery itself.
      return { kind: ['COMPLETED', 'FAILED', 'TIMED_OUT', 'CANCELLED'].includes(status.name) ? 'absent' : 'running' };
    }
    const { history } = await client.workflowService.getWorkflowExecutionHistory({
      namespace,
      execution: { workflowId, runId },
      historyEventFilterType: HISTORY_EVENT_FILTER_CLOSE_EVENT,
    });
    const identity = history?.events?.at(-1)?.workflowExecutionTerminatedEventAttributes?.identity;
    return identity === SERVER_IDENTITY ? { kind: 'absent' } : { kind: 'terminated', terminatedAt: Number(closeTime) };
  }

  return {
    start: (labels) =>
      callWithDeadline(client, () =>
        client.workflow.start(WORKFLOW_TYPE, {
          ...buildStartOptions(labels),
          requestEagerStart: true,
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
        }),
      ).then(
        ({ eagerlyStarted }) => (eagerlyStarted ? 'eager' : 'queued'),
        catchErrorType(WorkflowExecutionAlreadyStartedError, 'duplicate'),
      ),

    signal(deliveryId, replayNumber) {
      const { signal, signalArgs } = buildSignal(replayNumber);
      return callWithDeadline(client, () =>
        client.workflow.getHandle(deliveryId).signal<unknown[]>(signal, ...signalArgs),
      ).then(() => true, catchErrorType(WorkflowNotFoundError, false));
    },

    async signalWithStart(labels, replayNumber) {
      const options = { ...buildStartOptions(labels), ...buildSignal(replayNumber) };
      await callWithDeadline(client, () => client.workflow.signalWithStart(WORKFLOW_TYPE, options));
    },

    getStatus: (deliveryId) =>
      callWithDeadline(client, () => describeWorkflow(deliveryId)).catch(
        catchErrorType(WorkflowNotFoundError, { kind: 'absent' }),
      ),

    async listTerminatedIds(since, limit) {
      const query = `WorkflowType = '${WORKFLOW_TYPE}' AND ExecutionStatus = 'Terminated' AND CloseTime > '${new Date(since).toISOString()}'`;
      const { executions } = await callWithDeadline(client, () =>
        client.workflowService.listWorkflowExecutions({ namespace, query, pageSize: limit }),
      );
      return executions.flatMap(({ execution }) => execution?.workflowId ?? []);
    },

    isPermanentError(error) {
      // The client wraps a gRPC error in a ServiceError.
      const grpcError = [error, (error as Error).cause].find(isGrpcServiceError);
      return classifyFailure({ source: 'temporal', code: grpcError?.code }) === 'permanent';
    },
  };
}
