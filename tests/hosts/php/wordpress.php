<?php

// phpcs:disable PSR1.Files.SideEffects -- WordPress is configured by constants.

// Installs WordPress, writes in it, and prints what it then has: php wordpress.php HOST:PORT USER PASSWORD

define('ABSPATH', '/usr/share/wordpress/');
define('WP_CONTENT_DIR', getcwd());
define('WP_INSTALLING', true);
define('WP_SITEURL', 'http://blog.invalid');
define('DB_NAME', 'ids');
define('DB_CHARSET', 'utf8mb4');
define('DB_HOST', $argv[1]);
define('DB_USER', $argv[2]);
define('DB_PASSWORD', $argv[3]);
$table_prefix = 'wp_';
$_SERVER['HTTP_HOST'] = 'blog.invalid';

require ABSPATH . 'wp-settings.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

// It sends no mail, and calls nobody.
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn () => new WP_Error('offline'));

wp_install('A blog', 'ada', 'ada@blog.invalid', false, '', 'a password');
foreach (['One', 'Two', 'Three'] as $title) {
    $post = wp_insert_post(['post_title' => $title, 'post_status' => 'publish', 'post_author' => 1], true);
    wp_set_post_tags($post, ['every', "only $title"]);
    add_post_meta($post, 'length', strlen($title));
    wp_insert_comment(['comment_post_ID' => $post, 'comment_content' => "On $title"]);
    wp_update_post(['ID' => $post, 'post_content' => 'Edited']);
    update_option('latest', $title);
}

wp_cache_flush();
foreach (get_posts(['numberposts' => -1, 'orderby' => 'ID', 'order' => 'ASC']) as $post) {
    echo implode('; ', [
        $post->post_title,
        get_userdata($post->post_author)->user_login,
        implode(', ', wp_get_post_tags($post->ID, ['fields' => 'names'])),
        get_post_meta($post->ID, 'length', true),
        substr(get_comments(['post_id' => $post->ID])[0]->comment_content, 0, 8),
    ]), "\n";
}
$failed = array_filter($EZSQL_ERROR ?? [], fn ($error) => !str_contains($error['error_str'], "doesn't exist"));
echo get_option('latest'), '; ', json_encode(array_values($failed)), "\n";
