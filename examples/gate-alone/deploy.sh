#!/bin/sh
# Deploys a version once someone in the group "release" agrees. Needs countersign on the PATH, and COUNTERSIGN_URL.
set -eu
version=${1:?Usage: deploy.sh VERSION}

# Any answer but an approval ends the script here: a denial, an hour of silence, or an API that cannot be reached.
countersign gate deploy --approvers release --arg "version=$version" --timeout 3600

# Your deploy goes here.
echo "Deployed $version."
