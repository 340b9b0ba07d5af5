/** What a reader of a run is told about again when it changes. A vote or an edit changes what a pause shows. */
export function shownStateOf(run: { readonly status: string }): string {
  return run.status === 'pending_approval' ? JSON.stringify(run) : run.status;
}
