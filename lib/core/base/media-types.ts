export function isImage(mimeType: string): boolean {
  return /^image\/(png|jpeg|gif|webp) *(;|$)/i.test(mimeType);
}

export function isText(mimeType: string): boolean {
  return /^text\/|[/+](json|xml|yaml|javascript|x-ndjson|csv|sql)\b/i.test(mimeType);
}
