import type { Endpoint } from '../../../client/index.ts';
import { formatTimestamp } from '../../text/format.ts';
import { getText } from '../../text/index.ts';
import { ResponseCode } from '../badges.tsx';
import { AttemptErrorDetail, explainFailure } from '../deliveries/attempts.tsx';

/** Renders the time and cause of the last failed attempt at the endpoint's current URL. */
export function LastFailure({ failure }: { failure: Endpoint['health']['last_failure'] }) {
  if (!failure) return null;
  return (
    <>
      <p>
        {getText().endpoint.lastFailure(formatTimestamp(failure.at))}{' '}
        {failure.response_code !== null && <ResponseCode code={failure.response_code} />} {explainFailure(failure)}
      </p>
      <AttemptErrorDetail error={failure.error} />
    </>
  );
}
