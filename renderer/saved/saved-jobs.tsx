import { Bookmark, Copy, Play, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Replies } from '../../core/api/contract.ts';
import { request } from '../bridge/bridge.ts';
import { refresh, useRequest } from '../bridge/use-request.ts';
import { pickFiles } from '../browser/picker.tsx';
import { runJob } from '../jobs/job-actions.ts';
import { Item, Note, Section } from '../sidebar/tree.tsx';
import { confirmThen } from '../ui/confirm.tsx';
import { copyText } from '../ui/toast.tsx';

import { openJob, openJobFile } from '../workspace/open.ts';

function SavedJob({ name, path, spec }: Replies['saved.list'][number]): ReactNode {
  const warning = { title: `Delete ${name}?`, message: `The job file ${path} will be deleted.`, verb: 'Delete' };
  const remove = (): Promise<void> => request('saved.remove', { name }).then(() => refresh('saved'));
  const menu = [
    { label: 'Run', icon: Play, run: () => runJob(spec) },
    { label: 'Copy its path', icon: Copy, run: () => copyText(path, 'the path') },
    { label: 'Delete…', icon: Trash2, run: () => confirmThen(warning, remove) },
  ];
  return <Item label={name} icon={Bookmark} title={path} menu={menu} onClick={() => openJob(spec)} />;
}

export function SavedJobs(): ReactNode {
  const { value, error } = useRequest('saved.list', {});
  return (
    <Section
      title="Saved jobs"
      add={{ label: 'Open a job file', run: () => pickFiles(([path]) => path && openJobFile(path)) }}
    >
      {value?.map((job) => (
        <SavedJob key={job.path} {...job} />
      ))}
      {value?.length === 0 && <Note>None yet</Note>}
      {error && <Note>{error.message}</Note>}
    </Section>
  );
}
