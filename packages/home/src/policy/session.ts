/** The groups of session actions that must be asked for. The names alone, so that the help loads no library. */
export const SESSION_GROUP_NAMES = ['resources', 'prompts', 'roots', 'sampling'] as const;
export type SessionGroup = (typeof SESSION_GROUP_NAMES)[number];
