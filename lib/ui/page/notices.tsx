/** @jsxRuntime automatic @jsxImportSource preact */
import type { VNode } from 'preact';
import { headingOf } from '../../core/approval/call-wording.js';
import type { CallView, RequestView } from '../../core/wire/types.js';
import { Name, VisibleText } from '../components/text.js';
import { count } from '../components/wording.js';
import type { Notice, Problem } from './page-state.js';

/* What the top of a page says about the form that was just sent. Each notice names the calls that it means. */

const NOTICES: Record<Notice['kind'], string> = {
  recorded: 'Your decision is recorded.',
  'already settled': 'Someone else had already decided the same way.',
  'passed on': 'Your edit is recorded. It is not a vote, because others must now decide the call.',
  'needs sign-in':
    'Your edit is recorded. It is not a vote, because the call can now be decided only after signing in.',
  unchanged: 'These are the arguments that the call already has, so nothing was recorded.',
};

/** Such as `call 2 of 3: Refund $40`, or `calls 1 and 3`. */
function CallNames({ request, calls }: { readonly request: RequestView; readonly calls: readonly CallView[] }): VNode {
  const { tools } = request;
  const numbers = calls.map((call) => String(tools.indexOf(call) + 1));
  const [call, ...others] = calls;
  if (!call || others.length > 0) return <>calls {new Intl.ListFormat('en').format(numbers)}</>;
  return (
    <>
      {tools.length > 1 && `call ${numbers[0]} of ${tools.length}: `}
      <Name name={headingOf(call)} />
    </>
  );
}

export function ProblemNotice({
  request,
  problem,
}: {
  readonly request: RequestView;
  readonly problem: Problem;
}): VNode {
  const calls = request.tools.filter(({ id }) => id === problem.call);
  const marked = Object.keys(problem.errors ?? {}).length;
  return (
    <div class="callout bad" role="alert">
      <b>That was not recorded.</b>{' '}
      {request.tools.length > 1 && calls.length > 0 && (
        <>
          It was about <CallNames request={request} calls={calls} />.
        </>
      )}{' '}
      <p class="hint">
        {marked > 0 ? (
          `Correct the ${marked > 1 ? `${marked} fields` : 'field'} marked below.`
        ) : (
          <VisibleText text={problem.message} />
        )}
      </p>
    </div>
  );
}

interface AcceptedProps {
  readonly request: RequestView;
  readonly notice: Notice;
  readonly person: string;
}

export function AcceptedNotice({ request, notice: { kind, calls: ids }, person }: AcceptedProps): VNode {
  const calls = request.tools.filter(({ id }) => ids.includes(id));
  const vote = calls[0]?.votes.find(({ by }) => by === person);
  const open = request.tools.filter((call) => call.can_decide).length;
  const tone = kind === 'unchanged' ? 'warn' : vote?.approved ? 'good' : 'open';
  return (
    <div class={`callout ${tone}`} role="status">
      <b>{NOTICES[kind]}</b>{' '}
      {(vote || (calls.length > 0 && request.tools.length > 1)) && (
        <p>
          {vote ? `You ${vote.approved ? 'approved' : 'denied'}` : 'This is about'}{' '}
          <CallNames request={request} calls={calls} />.
        </p>
      )}{' '}
      {kind !== 'unchanged' && open > 0 && (
        <p>
          {count(open, 'more call')} below {open > 1 ? 'need' : 'needs'} your decision.
        </p>
      )}
    </div>
  );
}
