import {
  CopyObjectCommand,
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';
import { CLIENT_TIMEOUTS } from './timeouts.js';

/** The stack's bucket. Most runs never touch it, so this module is loaded on first use. */
export class Bucket {
  constructor(
    readonly name: string,
    // By default a presigned PUT would sign the checksum of an empty body, and S3 would refuse every upload.
    readonly client = new S3Client({ ...CLIENT_TIMEOUTS, requestChecksumCalculation: 'WHEN_REQUIRED' }),
  ) {}

  async put(key: string, body: Uint8Array | string): Promise<void> {
    await this.client.send(new PutObjectCommand({ Bucket: this.name, Key: key, Body: body }));
  }

  async get(key: string): Promise<Uint8Array> {
    const { Body } = await this.client.send(new GetObjectCommand({ Bucket: this.name, Key: key }));
    if (!Body) throw new Error(`Object ${key} came without a body`);
    return Body.transformToByteArray();
  }

  /** By listing, since HEAD answers 403 for a missing object unless the role may list the whole bucket. */
  async sizeOf(key: string): Promise<number | undefined> {
    const { Contents } = await this.client.send(
      new ListObjectsV2Command({ Bucket: this.name, Prefix: key, MaxKeys: 1 }),
    );
    return Contents?.find((object) => object.Key === key)?.Size;
  }

  async copy(from: string, to: string): Promise<void> {
    await this.client.send(new CopyObjectCommand({ Bucket: this.name, Key: to, CopySource: `${this.name}/${from}` }));
  }

  async remove(key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand({ Bucket: this.name, Key: key }));
  }

  /** Deletes the objects under `prefix`, or those of them whose keys sort before `before`. */
  async removeAll(prefix: string, before?: string): Promise<void> {
    for await (const page of paginateListObjectsV2({ client: this.client }, { Bucket: this.name, Prefix: prefix })) {
      const doomed = (page.Contents ?? []).flatMap(({ Key }) => (Key && (!before || Key < before) ? [{ Key }] : []));
      if (doomed.length === 0) return;
      const { Errors: [failed] = [] } = await this.client.send(
        new DeleteObjectsCommand({ Bucket: this.name, Delete: { Objects: doomed, Quiet: true } }),
      );
      // S3 answers 200 even when it kept some of them.
      if (failed) throw new Error(`Object ${failed.Key} was not deleted: ${failed.Code}`);
    }
  }
}
