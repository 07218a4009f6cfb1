import { type LucideIcon, X } from 'lucide-preact';
import type { ComponentChildren, ComponentType } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { canWrite } from '../state/session.ts';
import { getText } from '../text/index.ts';

interface DialogProps {
  title: string;
  /** Without it, the dialog cannot be dismissed. */
  onClose?: () => void;
  children: ComponentChildren;
}

/** A modal dialog, open while it is mounted. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const dialogRef = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialogRef.current;
    element?.showModal();
    // `close()` restores the focus to the opening button; removing the element does not.
    return () => element?.close();
  }, []);
  // A browser closes a dialog at the second Escape, even if the event is cancelled.
  const reopen = () => dialogRef.current?.isConnected && dialogRef.current.showModal();
  return (
    <dialog
      ref={dialogRef}
      aria-labelledby={id}
      onCancel={onClose ?? ((event) => event.preventDefault())}
      onClose={onClose ? undefined : reopen}
    >
      <h2 id={id}>{title}</h2>
      {children}
      {onClose && (
        <button type="button" class="icon-button close" aria-label={getText().common.close} onClick={onClose}>
          <X />
        </button>
      )}
    </dialog>
  );
}

export interface DialogContentProps {
  onClose: () => void;
}

interface DialogButtonProps<Props> {
  label: string;
  /** Defaults to `label`. */
  title?: string;
  icon?: LucideIcon;
  primary?: boolean;
  content: ComponentType<Props & DialogContentProps>;
  props: Props;
}

/** A button that opens the form of a change in a dialog. It is hidden from a key that cannot make changes. */
export function DialogButton<Props extends object>({
  label,
  title = label,
  icon: Icon,
  primary,
  content: Content,
  props,
}: DialogButtonProps<Props>) {
  const [isOpen, setIsOpen] = useState(false);
  const closeDialog = () => setIsOpen(false);
  if (!canWrite.value) return null;
  return (
    <>
      <button type="button" class={primary ? 'primary' : undefined} onClick={() => setIsOpen(true)}>
        {Icon && <Icon />}
        {label}
      </button>
      {isOpen && (
        <Dialog title={title} onClose={closeDialog}>
          <Content {...props} onClose={closeDialog} />
        </Dialog>
      )}
    </>
  );
}
