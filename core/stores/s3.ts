import type { Readable } from 'node:stream';
import { type _Object, S3 } from '@aws-sdk/client-s3';
import type { Agents } from './agents.ts';
import type { Bucket, BucketOpener, StoredObject, Upload } from './bucket.ts';
import type { BucketAddress } from './bucket-address.ts';
import { statusOf } from './request.ts';
import { type Keys, type S3Settings, s3Settings } from './s3-settings.ts';
import type { TableLocation } from './store.ts';

const MARK = 'sluice-upload';
const ANONYMOUS = {
  credentials: { accessKeyId: '', secretAccessKey: '' },
  signer: { sign: async <R>(request: R) => request },
};

function clientFor({ endpoint, region, credentials }: S3Settings, agents: Agents): S3 {
  let bucketRegion = region;
  const s3 = new S3({
    region: async () => bucketRegion,
    endpoint: endpoint?.href,
    forcePathStyle: endpoint !== undefined,
    ...(credentials ? { credentials } : ANONYMOUS),
    ignoreConfiguredEndpointUrls: true,
    followRegionRedirects: true,
    requestHandler: { ...agents, socketTimeout: 0 },
    maxAttempts: 1,
    expectContinueHeader: false,
    // A profile's `auto` mode would ask the instance metadata address.
    defaultsMode: 'standard',
    // Many compatible stores refuse the newer checksums. The signature covers each body already.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  });
  // The SDK follows a redirect to the bucket's region but forgets it, which would double every request.
  s3.middlewareStack.add(
    (next) => async (request) => {
      const result = await next(request);
      const { headers } = result.response as { headers: Record<string, string> };
      bucketRegion = headers['x-amz-bucket-region'] ?? bucketRegion;
      return result;
    },
    { step: 'deserialize', priority: 'low' },
  );
  return s3;
}

function objectOf({ Key = '', Size = 0, ETag, LastModified }: _Object): StoredObject {
  return { key: Key, size: Size, etag: ETag, modified: LastModified?.getTime() };
}

function tableLocationOf(
  address: BucketAddress,
  endpoint: URL | undefined,
  keys: Keys | undefined,
  key: string,
): TableLocation {
  const server =
    endpoint?.href.replace(/\/$/, '') ?? `https://s3.${address.region ? `${address.region}.` : ''}amazonaws.com`;
  const { accessKeyId, secretAccessKey, sessionToken } = keys ?? {};
  const secrets = Object.entries({
    access_key: accessKeyId,
    access_secret: secretAccessKey,
    session_token: sessionToken,
  });
  // AWS leads a request for a bucket's own host name to the right region.
  const isVirtual = !endpoint && !address.region && !address.bucket.includes('.');
  const url = isVirtual ? `https://${address.bucket}.s3.amazonaws.com/${key}` : `${server}/${address.bucket}/${key}`;
  return {
    function: address.kind === 'gcs' ? 'gcs' : 's3',
    arguments: [
      { name: 'url', value: url },
      ...secrets.flatMap(([name, value]) => (value ? [{ name, value, secret: true }] : [])),
    ],
    anonymous: !keys,
  };
}

function uploadsOf(
  s3: S3,
  { kind, bucket: Bucket }: BucketAddress,
): Pick<Bucket, 'put' | 'begin' | 'putPart' | 'complete' | 'unfinished'> {
  /** Asks the store to refuse the write if the key is taken, unless the store has no such condition. */
  async function conditionally(
    { overwrite }: Upload,
    write: (condition: { IfNoneMatch?: string }) => Promise<unknown>,
  ): Promise<void> {
    if (overwrite || kind === 'gcs') return void (await write({}));
    await write({ IfNoneMatch: '*' }).catch((error: unknown) =>
      statusOf(error) === 501 ? write({}) : Promise.reject(error),
    );
  }
  const marked = ({ key, mark }: Upload): { Bucket: string; Key: string; Metadata: Record<string, string> } => ({
    Bucket,
    Key: key,
    Metadata: { [MARK]: mark },
  });
  return {
    put: (upload, Body, abortSignal) =>
      conditionally(upload, (condition) => s3.putObject({ ...marked(upload), Body, ...condition }, { abortSignal })),
    begin: async (upload, abortSignal) =>
      (await s3.createMultipartUpload(marked(upload), { abortSignal })).UploadId ?? '',
    putPart: async (Key, UploadId, PartNumber, Body, abortSignal) =>
      (await s3.uploadPart({ Bucket, Key, UploadId, PartNumber, Body }, { abortSignal })).ETag ?? '',
    complete(upload, UploadId, tags, abortSignal) {
      const MultipartUpload = { Parts: tags.map((ETag, index) => ({ ETag, PartNumber: index + 1 })) };
      const request = { Bucket, Key: upload.key, UploadId, MultipartUpload };
      return conditionally(upload, (condition) =>
        s3.completeMultipartUpload({ ...request, ...condition }, { abortSignal }),
      );
    },
    unfinished: {
      abort: async (Key, UploadId, abortSignal) =>
        void (await s3.abortMultipartUpload({ Bucket, Key, UploadId }, { abortSignal })),
      async begunSince(key, since, abortSignal) {
        const { Uploads = [] } = await s3.listMultipartUploads({ Bucket, Prefix: key }, { abortSignal });
        return Uploads.filter(({ Key, Initiated }) => Key === key && Number(Initiated) >= since).flatMap(
          ({ UploadId }) => UploadId ?? [],
        );
      },
    },
  };
}

/** A bucket of S3, of a compatible store, or of Google Cloud Storage through its S3 interface. */
export const openS3: BucketOpener = async (address, given, agents, context) => {
  const settings = await s3Settings(address, given, agents, context);
  const { endpoint, credentials } = settings;
  const s3 = clientFor(settings, agents);
  const Bucket = address.bucket;
  return {
    largestPut: 16 << 20,
    ...uploadsOf(s3, address),
    async buckets(ContinuationToken, abortSignal) {
      const page = await s3.listBuckets({ ContinuationToken }, { abortSignal });
      return { names: page.Buckets?.flatMap(({ Name }) => Name ?? []) ?? [], cursor: page.ContinuationToken };
    },
    async page({ prefix, deep, cursor }, abortSignal) {
      const request = { Bucket, Prefix: prefix, Delimiter: deep ? undefined : '/', ContinuationToken: cursor };
      const page = await s3.listObjectsV2(request, { abortSignal });
      if (page.IsTruncated && !page.NextContinuationToken) throw new Error('the store cut a listing short');
      const folders = page.CommonPrefixes?.flatMap(({ Prefix }) => Prefix ?? []) ?? [];
      return {
        objects: page.Contents?.map(objectOf) ?? [],
        folders,
        cursor: page.IsTruncated ? page.NextContinuationToken : undefined,
      };
    },
    async head(Key, abortSignal) {
      const head = await s3.headObject({ Bucket, Key }, { abortSignal });
      if (head.ContentType?.includes('x-directory')) return undefined;
      return { ...objectOf({ ...head, Key, Size: head.ContentLength }), mark: head.Metadata?.[MARK] };
    },
    async get(Key, first, last, abortSignal) {
      const reply = await s3.getObject({ Bucket, Key, Range: `bytes=${first}-${last}` }, { abortSignal });
      const { ContentRange: contentRange, ContentLength: contentLength, ETag: etag, LastModified } = reply;
      return { contentRange, contentLength, etag, modified: LastModified?.getTime(), body: reply.Body as Readable };
    },
    remove: async (Key, abortSignal) => void (await s3.deleteObject({ Bucket, Key }, { abortSignal })),
    // ClickHouse cannot renew keys that expire.
    tableLocation:
      typeof credentials === 'function'
        ? undefined
        : async (key) => tableLocationOf(address, endpoint, credentials, key),
  };
};
