// The least that a model function could load: the libraries, used as ours uses them, and none of our code.
import { DynamoDBClient, GetItemCommand, PutItemCommand, QueryCommand } from '@aws-sdk/client-dynamodb';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import OpenAI from 'openai';
import * as z from 'zod';

export const table = new DynamoDBClient();
export const schemas = [z.object({ order: z.string(), dollars: z.number() }), z.object({ page: z.number() })];
export const toJSONSchema = z.toJSONSchema;
export { GetItemCommand, GetSecretValueCommand, OpenAI, PutItemCommand, QueryCommand, SecretsManagerClient };
