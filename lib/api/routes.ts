import type { Route } from './route.js';
import { runRoutes } from './run-routes.js';
import { sessionRoutes } from './session-routes.js';

/** Every route under `/agent`, but for the OpenAPI document itself. All need a caller. */
export const routes: readonly Route[] = [...runRoutes, ...sessionRoutes];
