import { callsTool, says, scriptedModel } from 'countersign-cdk/testing';

/** Stands in for the model in the test, and in `npm run dev` until there is a key. It ignores what it is told. */
export default scriptedModel([
  callsTool('refund', { order: 'A17', dollars: 40 }),
  says('Finance has dealt with the refund for order A17.'),
]);
