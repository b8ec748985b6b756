import type { ReactNode } from 'react';
import type { Fix } from '../../core/model/errors.ts';
import { Button } from '../ui/button.tsx';
import { attempt } from '../ui/toast.tsx';
import { edit } from './draft-store.ts';
import { remediesOf } from './edits.ts';

interface RemediesProps {
  fixes: Fix[] | undefined;
  /** Brings up the draft that the fix is for. */
  before?(): void;
}

export function Remedies({ fixes, before }: RemediesProps): ReactNode {
  return remediesOf(fixes).map(({ label, apply }) => (
    <Button
      key={label}
      onClick={() => {
        before?.();
        attempt(Promise.try(edit, apply));
      }}
    >
      {label}
    </Button>
  ));
}
