import { App, Stack } from 'aws-cdk-lib';
import { OidcProviderNative, PolicyStatement, Role, WebIdentityPrincipal } from 'aws-cdk-lib/aws-iam';
import { PRODUCTION, STAGING, SupportStage } from './support-stage.js';

const REPOSITORY = 'example/support-agent';
const ISSUER = 'token.actions.githubusercontent.com';

const app = new App();

for (const [name, props] of Object.entries({ Staging: STAGING, Production: PRODUCTION })) {
  new SupportStage(app, name, props);

  // Deploy this stack once by hand. An account has one provider for GitHub: import yours if it is there already.
  const access = new Stack(app, `${name}GitHubAccess`, { env: props.env });
  const provider = new OidcProviderNative(access, 'GitHub', {
    url: `https://${ISSUER}`,
    clientIds: ['sts.amazonaws.com'],
  });
  const role = new Role(access, 'Deploy', {
    roleName: 'support-agent-deploy',
    assumedBy: new WebIdentityPrincipal(provider.oidcProviderArn, {
      StringEquals: {
        [`${ISSUER}:aud`]: 'sts.amazonaws.com',
        // Only jobs in this GitHub environment can assume the role, so its reviewers and branch rules guard the account.
        [`${ISSUER}:sub`]: `repo:${REPOSITORY}:environment:${name.toLowerCase()}`,
      },
    }),
  });
  // The CDK's own bootstrap roles do the deploying.
  const bootstrapRoles = access.formatArn({ service: 'iam', region: '', resource: 'role', resourceName: 'cdk-*' });
  role.addToPolicy(new PolicyStatement({ actions: ['sts:AssumeRole'], resources: [bootstrapRoles] }));
}
