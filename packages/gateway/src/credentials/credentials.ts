// What a guard holds in order to be let into a remote server. The home stores these; the gateway only uses them.
import type { JsonObject } from '@actect/core';
import type { HeaderLine } from '../upstream/http-client.js';

export interface Credentials {
  readonly headers: HeaderSource;
  readonly logins: LoginStore;
}

/** Fields that the operator supplies, such as an API key. */
export interface HeaderSource {
  /** Where they come from, for advice: "--header-file". Absent if there are none. */
  readonly origin: string | undefined;
  lines(): Promise<readonly HeaderLine[]>;
  /** As `lines`, after the server has turned `refused` away: what was kept from a program is asked for again. */
  fresh(refused: readonly HeaderLine[]): Promise<readonly HeaderLine[]>;
}

/** The login to one server, which all guards of a home share. */
export interface LoginStore {
  /** The command that makes or mends the login. */
  readonly command: string;
  read(): Promise<Login>;
  /** Runs `edit` on the latest login while no other process does, and keeps what it gives. */
  update(edit: (login: Login) => Login | Promise<Login>): Promise<Login>;
}

export interface Login {
  readonly grant?: Grant;
  readonly tokens?: Tokens;
  /** What the server last asked for and the login lacks. The next `actect login` asks for it too. */
  readonly demand?: Demand;
}

/** All that a new token takes. It is fixed at the login, so that the server cannot lead a secret elsewhere later. */
export interface Grant {
  readonly type: 'authorization_code' | 'client_credentials';
  readonly issuer: string;
  /** The authorization server's metadata (RFC 8414), if it has any. */
  readonly metadata?: JsonObject;
  /** RFC 8707. */
  readonly resource?: string;
  readonly scope?: string;
  readonly client: Client;
  /** Set if the client was registered beforehand. Such a client is used again at the next login. */
  readonly given?: { readonly port?: number };
}

/** The members have the names of RFC 7591, but for the key. */
export interface Client {
  readonly client_id: string;
  readonly client_secret?: string;
  readonly token_endpoint_auth_method?: string;
  /** A private JWK with its `alg`, for `private_key_jwt` (RFC 7523 §2.2). */
  readonly key?: JsonObject;
}

export interface Tokens {
  readonly access: string;
  readonly refresh?: string;
  /** From when the access token is replaced before it is sent, in Unix seconds. */
  readonly staleAt?: number;
}

export interface Demand {
  readonly command: string;
  readonly scope?: string;
  readonly resourceMetadataUrl?: string;
}
