# Reviews each pull request, in plan mode and under a spending cap.
#
# Copy this to .github/workflows/. Set the secret OPENROUTER_API_KEY, and the
# variable HX_RELEASE to the URL of a release of hx.
name: Review

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    # A pull request from a fork gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install hx
        env:
          HX_RELEASE: ${{ vars.HX_RELEASE }}
        run: curl -fsSL "$HX_RELEASE/install.sh" | sh -s -- "$HX_RELEASE"

      - name: Review the diff
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git diff "$BASE...HEAD" |
            ~/.local/bin/hx -p "Review this diff. Read the code around it, and list only real faults, worst first, each with its path:line." - \
              --mode plan --max-cost 0.50 --output-format json >"$RUNNER_TEMP/review.json"

      - name: Post the review
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: jq -r .result "$RUNNER_TEMP/review.json" | gh pr comment "$NUMBER" --body-file -
