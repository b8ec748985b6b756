import type { ReactNode } from 'react';
import type { ErrorCode, ErrorReport } from '../../core/model/errors.ts';
import { Button } from '../ui/button.tsx';
import { editConnection } from './connection-dialog.tsx';
import { findConnection } from './connections-store.ts';

const ANSWERED_BY_EDITING: ErrorCode[] = [
  'authentication_failed',
  'connection_failed',
  'host_not_trusted',
  'access_denied',
  'store_failed',
];

export function ConnectionRemedy({ error, name }: { error: ErrorReport; name: string | undefined }): ReactNode {
  if (!ANSWERED_BY_EDITING.includes(error.code) || !findConnection(name)) return null;
  return <Button onClick={() => editConnection(name)}>Edit connection</Button>;
}
