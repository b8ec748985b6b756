import { Button } from './button.tsx';
import { closeDialog, Dialog, showDialog } from './dialog.tsx';
import { attempt } from './toast.tsx';

export interface Warning {
  title: string;
  /** Names what would go. */
  message: string;
  verb: string;
}

/** Cancel has the focus, so that a stray Enter destroys nothing. */
export function confirmThen({ title, message, verb }: Warning, action: () => Promise<unknown>): void {
  function proceed(): void {
    closeDialog();
    attempt(action());
  }
  const footer = (
    <>
      <Button onClick={closeDialog}>Cancel</Button>
      <Button tone="destructive" onClick={proceed}>
        {verb}
      </Button>
    </>
  );
  showDialog(
    <Dialog title={title} width={440} footer={footer}>
      <p>{message}</p>
    </Dialog>,
  );
}
