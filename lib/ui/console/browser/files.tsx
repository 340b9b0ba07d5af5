/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import type { ArtifactSaved } from '../../../core/journal/events.js';
import { BoldName } from '../../components/text.js';
import { count, sizeText } from '../../components/wording.js';
import { download } from './actions.js';
import type { ConsoleProps } from './controller.js';

interface FileProps extends ConsoleProps {
  readonly name: string;
  readonly about: string;
  readonly url: string;
}

function FileRow({ controller, name, about, url }: FileProps): VNode {
  return (
    <div class="file row">
      <span id={url}>
        <BoldName name={name} /> <span class="type">{about}</span>
      </span>
      <button
        type="button"
        class="small"
        aria-describedby={url}
        onClick={() => controller.act((current) => download(current, name, url))}
      >
        Download
      </button>
    </div>
  );
}

/** `versions` has the latest first. */
function Artifact({ controller, versions }: ConsoleProps & { readonly versions: readonly ArtifactSaved[] }): VNode {
  const [latest, ...earlier] = versions.map(({ name, version, blob }) => (
    <FileRow
      key={version}
      controller={controller}
      name={name}
      about={`version ${version}, ${sizeText(blob.size)}`}
      url={`${controller.state.path}/artifacts?${new URLSearchParams({ name, version: String(version) })}`}
    />
  ));
  return (
    <>
      {latest}
      {earlier.length > 0 && (
        <details class="versions">
          <summary>{count(earlier.length, 'earlier version')}</summary>
          {earlier}
        </details>
      )}
    </>
  );
}

export function Files({ controller }: ConsoleProps): ComponentChildren {
  const { events, files, path: session } = controller.state;
  const artifacts = new Map<string, ArtifactSaved[]>();
  for (const event of events) {
    if (event.type !== 'artifact_saved') continue;
    const name = event.name.normalize();
    artifacts.set(name, [event, ...(artifacts.get(name) ?? [])]);
  }
  if (artifacts.size + files.length === 0) return <p class="note">Uploads and what tools save appear here.</p>;
  return (
    <>
      {[...artifacts].map(([name, versions]) => (
        <Artifact key={name} controller={controller} versions={versions} />
      ))}
      {files.map(({ path, size }) => (
        <FileRow
          key={path}
          controller={controller}
          name={path}
          about={`workspace, ${sizeText(size)}`}
          url={`${session}/files?${new URLSearchParams({ path })}`}
        />
      ))}
    </>
  );
}
