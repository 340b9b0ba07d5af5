export { callsTool, callsTools, type ScriptedReply, says, scriptedModel } from './scripted-model.js';
export { type TestClock, testClock } from './test-clock.js';
