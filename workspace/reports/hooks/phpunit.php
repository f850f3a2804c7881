<?php
// Runs before every PHP script of a check, and asks PHPUnit and Pest for JUnit XML.
(static function (): void {
    $arguments = $_SERVER['argv'] ?? [''];
    $isRunner = in_array(basename($arguments[0], '.phar'), ['phpunit', 'pest', 'simple-phpunit'], true);
    $hasNoNeed = preg_grep('/^(--log-junit|--version|--help|--list-|--migrate-|--parallel)/', $arguments);
    if (!$isRunner || $hasNoNeed || getenv('THIMBLE_REPORTING')) {
        return;
    }
    putenv('THIMBLE_REPORTING=1');
    $report = sprintf('%s/runs/%d.phpunit.xml', __DIR__, (int) (microtime(true) * 1e6));
    touch($report);
    array_splice($arguments, 1, 0, ["--log-junit=$report"]);
    $GLOBALS['argv'] = $_SERVER['argv'] = $arguments;
    $GLOBALS['argc'] = $_SERVER['argc'] = count($arguments);
})();
