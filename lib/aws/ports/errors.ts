/** The answer to a request, or `undefined` if the service refused it with an error of one of these names. */
export async function unless<T>(names: readonly string[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof Error && names.includes(error.name)) return undefined;
    throw error;
  }
}
