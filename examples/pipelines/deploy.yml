# Copy to .github/workflows/, and create the GitHub environments "staging" and "production".
name: Deploy

on:
  push:
    branches: [main]

concurrency: deploy

permissions:
  contents: read

jobs:
  # Needs no credentials. Both stages deploy this one assembly.
  synth:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci
      - run: npm test
      - run: npx cdk synth --quiet --app "node --import tsx examples/pipelines/github-actions.ts"
      - uses: actions/upload-artifact@v4
        with:
          name: assembly
          path: cdk.out
          include-hidden-files: true

  staging:
    needs: synth
    runs-on: ubuntu-latest
    environment: staging
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: assembly
          path: cdk.out
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::111111111111:role/support-agent-deploy
          aws-region: us-east-1
      - run: npx --yes aws-cdk@2 deploy --app cdk.out --require-approval never "Staging/*"

  production:
    needs: staging
    runs-on: ubuntu-latest
    environment: production
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: assembly
          path: cdk.out
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: arn:aws:iam::222222222222:role/support-agent-deploy
          aws-region: us-east-1
      - run: npx --yes aws-cdk@2 deploy --app cdk.out --require-approval never "Production/*"
