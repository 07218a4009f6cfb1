import type { LucideIcon } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { RequestOf, RouteName, RouteResponse } from '../../client/index.ts';
import { useApiMutation } from '../state/api.ts';
import { canWrite } from '../state/session.ts';
import { Dialog } from './dialog.tsx';
import { Form } from './form.tsx';
import { showErrorToast } from './toasts.tsx';

interface MutationButtonProps<Name extends RouteName> {
  label: string;
  icon?: LucideIcon;
  primary?: boolean;
  route: Name;
  request: RequestOf<Name>;
  /** If set, the request is sent only after the user confirms this message in a dialog. */
  warning?: string;
  onSuccess?: (response: RouteResponse<Name>) => void;
}

/** A button that sends `request` to `route`. It is hidden from a key that cannot make changes. */
export function MutationButton<Name extends RouteName>(props: MutationButtonProps<Name>) {
  const { label, icon: Icon, primary, route, request, warning, onSuccess } = props;
  const [isConfirming, setIsConfirming] = useState(false);
  const closeDialog = () => setIsConfirming(false);
  const mutation = useApiMutation(route, (response) => {
    closeDialog();
    onSuccess?.(response);
  });

  if (!canWrite.value) return null;

  function handleClick({ detail: clickCount }: MouseEvent) {
    // The first click of a double-click may have had its response already.
    if (mutation.isPending || clickCount > 1) return;
    mutation.reset();
    if (warning) setIsConfirming(true);
    else mutation.mutate(request, { onError: showErrorToast });
  }

  return (
    <>
      <button
        type="button"
        class={primary ? 'primary' : undefined}
        aria-disabled={mutation.isPending}
        onClick={handleClick}
      >
        {Icon && <Icon />}
        {label}
      </button>
      {isConfirming && (
        <Dialog title={label} onClose={closeDialog}>
          <Form
            mutation={mutation}
            submitLabel={label}
            danger
            onSubmit={() => mutation.mutate(request)}
            onCancel={closeDialog}
          >
            <p>{warning}</p>
          </Form>
        </Dialog>
      )}
    </>
  );
}
