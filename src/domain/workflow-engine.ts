/** The ids by which a delivery's workflow is found and recognised. The delivery's id is the workflow's. */
export interface WorkflowLabels {
  deliveryId: string;
  merchantId: string;
  endpointId: string;
  eventId: string;
  eventType: string;
}

/** `terminated` means by a person. A workflow that closed in any other way is `absent`. */
export type WorkflowStatus = { kind: 'running' | 'absent' } | { kind: 'terminated'; terminatedAt: number };

/** All that the dispatcher and the jobs ask of Temporal. `src/temporal` implements it. */
export interface WorkflowEngine {
  /** A delivery's first start. `duplicate` means that it has had a workflow already. */
  start(labels: WorkflowLabels): Promise<'eager' | 'queued' | 'duplicate'>;
  /** Sends `replay` with `replayNumber`, or else `wake`. Returns false if no workflow is running. */
  signal(deliveryId: string, replayNumber: number | null): Promise<boolean>;
  signalWithStart(labels: WorkflowLabels, replayNumber: number | null): Promise<void>;
  getStatus(deliveryId: string): Promise<WorkflowStatus>;
  /** Returns the ids of the latest workflows that were terminated after `since`. */
  listTerminatedIds(since: number, limit: number): Promise<string[]>;
  /** Whether `error`, thrown by one of these methods, would recur for the same delivery. */
  isPermanentError(error: unknown): boolean;
}
