/** @jsxRuntime automatic @jsxImportSource preact */
import type { ComponentChildren, VNode } from 'preact';
import { BoldName, Name } from '../components/text.js';
import type { ConsoleInfo } from './info.js';

function Model({ id }: { readonly id: string }): VNode {
  if (id === 'scripted') return <span class="badge warn">Scripted model: canned replies</span>;
  return (
    <span class="badge quiet">
      <Name name={id} />
    </span>
  );
}

/** Says which agent and models the console talks to. */
export function TopBar({
  info,
  children,
}: {
  readonly info: ConsoleInfo;
  readonly children?: ComponentChildren;
}): VNode {
  return (
    <header class="bar">
      <h1 class="brand">Countersign console</h1>
      <div class="subject">
        {info.agent === undefined ? (
          <span class="badge quiet">No agent: gates only</span>
        ) : (
          <>
            <span>
              Agent <BoldName name={info.agent} />
            </span>
            {info.models.map((id) => (
              <Model key={id} id={id} />
            ))}
          </>
        )}
      </div>
      {children}
    </header>
  );
}
