/** An SDK client whose answers come from `answer(input, commandName)`. `sent` holds the inputs. */
export function fakeClient(answer) {
  const sent = [];
  return {
    sent,
    async send(command) {
      sent.push(command.input);
      return answer(command.input, command.constructor.name);
    },
  };
}

export function serviceError(name) {
  return Object.assign(new Error(`arn:aws:iam::123456789012:role/internal: ${name}`), { name });
}
