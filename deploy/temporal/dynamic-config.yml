# A delivery's first attempt runs in the process that starts its workflow, without a round trip through the task queue.
system.enableEagerWorkflowStart:
  - value: true
