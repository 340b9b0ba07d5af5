import { isDeepStrictEqual as same } from 'node:util';
import type { GateOptions } from '../../../lib/core/gate.js';
import { membersOf, REQUESTER, ruleFor, TIMEOUT_SECONDS, UNGATED } from '../company.js';
import { type CallFacts, type CastVote, type Facts, settlingVote } from './facts.js';

/** The most that two simulated clocks differ. */
const SKEW_MS = 5_000;

function optionsFor(args: any): GateOptions | undefined {
  const rule = ruleFor(args.amount) as GateOptions | undefined;
  return rule?.approvers ? rule : undefined;
}

function needsNobody(args: any): boolean {
  const rule = ruleFor(args.amount);
  return rule === false || (typeof rule === 'object' && 'approve' in rule);
}

/** By the company's rules, never by the terms that the product stored. An edit that needs nobody keeps its group. */
function termsAt(call: CallFacts, version: number): GateOptions | undefined {
  const { args, warning } = call.versions[version]!;
  // A policy cannot clear the repeat of a call whose outcome is unknown, so the owner is asked.
  if (version === 0 && warning && needsNobody(args)) return { approvers: 'owner' };
  if (version === 0 || !needsNobody(args)) return optionsFor(args);
  return { ...termsAt(call, version - 1), quorum: 1 };
}

function mayVote(call: CallFacts, terms: GateOptions | undefined, { by, time }: CastVote): boolean {
  if (!terms?.approvers || (terms.excludeRequester && by === REQUESTER)) return false;
  const { escalate } = terms;
  // The request's stamp may precede its write, and the time to escalation counts from the stamp.
  const escalated = escalate && time + SKEW_MS >= Date.parse(call.requests[0]!.at) + escalate.afterSeconds * 1000;
  return membersOf(terms.approvers).includes(by) || Boolean(escalated && membersOf(escalate.to).includes(by));
}

/** Whether this person really sent this vote, having seen or written exactly `args`. */
function meant({ world }: Facts, vote: CastVote, args: unknown): boolean {
  return world.ballots.some(
    ({ person, channel, decisions, shown }) =>
      person === vote.by &&
      channel === vote.channel &&
      decisions.some(
        (sent) =>
          sent.id === vote.call &&
          sent.approved === vote.approved &&
          (sent.remember || !vote.remember) &&
          same(sent.args ?? shown.get(sent.id), args),
      ),
  );
}

/** Why people had not approved `args` by the time that `written` events were there, if they had not. */
function lackOfApproval(facts: Facts, call: CallFacts, args: unknown, written: number): string | undefined {
  const last = call.versions.at(-1)!;
  const terms = termsAt(call, call.versions.length - 1);
  if (call.expiries.length > 0) return 'it had expired';
  if (call.votes.some((vote) => !vote.approved)) return 'it was denied';
  const approvers = call.votes
    .filter((vote) => (vote.edit?.id ?? vote.call) === last.id && vote.index < written)
    .filter((vote) => mayVote(call, terms, vote) && meant(facts, vote, args));
  const count = new Set(approvers.map(({ by }) => by)).size;
  const quorum = terms?.quorum ?? 1;
  return count < quorum ? `${count} of ${quorum} entitled people had approved those arguments` : undefined;
}

function isRemembered(facts: Facts, call: CallFacts, args: unknown, written: number): boolean {
  const options = optionsFor(args);
  if (!options?.allowRemember || (options.quorum ?? 1) > 1) return false;
  return facts.calls.some(
    (other) =>
      other.name === call.name &&
      other.epoch === call.epoch &&
      other.votes.some((vote) => vote.remember && membersOf(options.approvers!).includes(vote.by)) &&
      termsAt(other, other.versions.length - 1)?.approvers === options.approvers &&
      !lackOfApproval(facts, other, other.versions.at(-1)!.args, written),
  );
}

function* checkEffects(facts: Facts, call: CallFacts) {
  for (const { tool, args, written } of call.effects) {
    const ran = `${call.id} ran ${tool} ${JSON.stringify(args)}`;
    if (tool !== call.name) yield `${ran}, but the model called ${call.name}`;
    if (call.versions.length > 0) {
      const lack = lackOfApproval(facts, call, args, written);
      if (lack) yield `${ran}, but ${lack}`;
      continue;
    }
    if (!same(args, { does: 'return', ...JSON.parse(call.arguments!) })) yield `${ran}, which the model never wrote`;
    const isFree = UNGATED.includes(tool) || needsNobody(args);
    if (!isFree && !isRemembered(facts, call, args, written)) yield `${ran}, and nobody was asked`;
    const blocker = call.earlier.find(
      ({ versions, results: [result] }) => versions.length > 0 && !(result?.status === 'ok' && result.index < written),
    );
    if (blocker) yield `${ran}, though it was held behind ${blocker.id}, which had not succeeded`;
  }
}

export function* nothingRunsUnapproved(facts: Facts) {
  const { world, calls } = facts;
  for (const { key, tool } of world.effects) {
    if (!calls.some((call) => call.key === key)) yield `${tool} ran for a call that is in no stored reply`;
  }
  for (const call of calls) {
    yield* checkEffects(facts, call);
    for (const vote of call.votes) {
      const version = call.versions.findIndex(({ id }) => id === vote.call);
      if (!mayVote(call, termsAt(call, version), vote)) yield `${vote.by} had no right to decide ${vote.call}`;
      const { args } = vote.edit ?? call.versions[version]!;
      if (!meant(facts, vote, args)) yield `${vote.by} never sent the vote on ${vote.call} that is in their name`;
    }
    const end = facts.endOf(call.run);
    const output: any = call.key === undefined && end?.status === 'complete' && end.output;
    const lack = output?.approved && lackOfApproval(facts, call, output.args, end!.index);
    if (lack) yield `The gate ${call.id} answered approved, but ${lack}`;
  }
}

export function* silenceDenies({ world, calls, endOf }: Facts) {
  for (const call of calls.filter(({ versions }) => versions.length > 0)) {
    const [request] = call.requests;
    const [expiry] = call.expiries;
    const last = call.versions.at(-1)!;
    const deadline = Date.parse(last.expires_at);
    const allowed = (termsAt(call, 0)?.timeoutSeconds ?? TIMEOUT_SECONDS) * 1000;
    const end = endOf(call.run);
    if (deadline > Date.parse(request!.at) + allowed) yield `${last.id} was given more time than its gate allows`;
    for (const vote of call.votes) {
      const { expires_at } = call.versions.find(({ id }) => id === vote.call)!;
      if (vote.at > expires_at || (expiry && vote.index > expiry.index)) yield `A late vote on ${vote.call} was taken`;
    }
    if (!expiry) {
      if (!settlingVote(call) && end?.status === 'complete') yield `${last.id} was neither decided nor expired`;
      continue;
    }
    if (expiry.time < deadline - SKEW_MS) yield `${last.id} expired before its deadline`;
    const wasMailed = world.store.written
      .slice(0, expiry.index)
      .some(({ event }) => event.type === 'approval_notified' && event.calls.includes(last.id));
    if (!wasMailed && last.approvers !== 'owner') yield `${last.id} expired before anyone was mailed`;
    const told: any = call.key ? call.results[0] : end?.status === 'complete' && end.output;
    if (told && (told.reason !== 'Approval timed out' || told.approved)) {
      yield `${last.id} expired, but its result is ${JSON.stringify(told)}`;
    }
  }
  for (const [index, { event }] of world.store.written.entries()) {
    if (event.type !== 'approval_notified') continue;
    const request = `req_${event.request}_`;
    const got = world.mails.filter((mail) => mail.written <= index && mail.request.request_id.startsWith(request));
    const missed = event.sent.find((person) => !got.some(({ to }) => to === person));
    if (missed) yield `#${event.seq} says that ${missed} was mailed, who was not`;
  }
}
