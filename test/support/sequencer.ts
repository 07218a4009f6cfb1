import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** In descending order of duration, so that no long wait is left for the end of a run. */
const PATH_PREFIXES = ['e2e/shared-server', 'e2e/reliability', 'e2e', 'workflow', 'integration', 'unit'];

const getPriority = ({ moduleId }: TestSpecification) =>
  PATH_PREFIXES.findIndex((prefix) => moduleId.includes(`/test/${prefix}`));

/** Keeps the files of a project together, so that its workers are reused, and sorts them by `PATH_PREFIXES`. */
export class TierSequencer extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).toSorted(
      (left, right) => left.project.name.localeCompare(right.project.name) || getPriority(left) - getPriority(right),
    );
  }
}
