import { useEffect, useState } from 'react';
import { cached } from '../../core/model/cached.ts';
import { request } from '../bridge/bridge.ts';
import { isRemote } from '../text/locations.ts';
import type { Contents } from '../workspace/use-contents.ts';

const LOOK_MILLISECONDS = 2000;
const MOST_FILES = 100;

const versionsByRows = new WeakMap<Contents['rows'], Promise<string | undefined>>();

/** Undefined if there is no file of this computer, or if the host does not answer, which the user's next step reports. */
async function versionsNow({ description }: Contents): Promise<string | undefined> {
  const paths = (description?.files ?? []).flatMap(({ url }) => (isRemote(url) ? [] : url)).slice(0, MOST_FILES);
  return paths.length === 0 ? undefined : request('files.versions', { paths }).then(String, () => undefined);
}

/** The files as they were at the first call, which is to be made as soon as the contents are read. */
export function versionsWhenRead(contents: Contents): Promise<string | undefined> {
  return cached(versionsByRows, contents.rows, () => versionsNow(contents));
}

/** Whether a file of this computer has changed since these contents were read from it. */
export function useFileChange(contents: Contents): boolean {
  const [outdated, setOutdated] = useState<Contents['rows']>();
  useEffect(() => {
    async function look(): Promise<void> {
      const [before, now] = [await versionsWhenRead(contents), await versionsNow(contents)];
      if (before !== undefined && now !== undefined && now !== before) setOutdated(contents.rows);
    }
    void look();
    const timer = setInterval(() => document.hidden || look(), LOOK_MILLISECONDS);
    return () => clearInterval(timer);
  }, [contents]);
  return outdated === contents.rows;
}
