/** Every released commit, oldest first. The upgrade test runs once for each, so add a commit here when it is released. */
export const RELEASED_COMMITS = ['6cca8880ad3c9e3bf535a3594bee7393f1829a98'];
