export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function timeLeft(iso: string, now: number): string {
  const minutes = Math.floor((Date.parse(iso) - now) / 60_000);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return 'Under a minute left';
  if (hours < 2) return `${count(minutes, 'minute')} left`;
  return `${hours < 48 ? count(hours, 'hour') : count(Math.floor(hours / 24), 'day')} left`;
}

export function sizeText(bytes: number): string {
  if (bytes < 1_000) return count(bytes, 'byte');
  return bytes < 999_500 ? `${Math.round(bytes / 1_000)} kB` : `${(bytes / 1_000_000).toFixed(1)} MB`;
}
