/** The SDK's OAuth client is large, so only what needs it loads it. */
export const loadLogin = () => import('./login.js');
